import { signal } from "@preact/signals";
import { FileUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { Form } from "../controls/Fields";
import { Problem } from "../controls/Messages";
import { Popover } from "../controls/Popover";
import type { ModelQuestion, Overlay } from "../server/api";
import { ask } from "../server/client";
import { atlas } from "../state/atlas";
import { reworded, UNITS } from "./units";

type Choices = Record<"medium" | "unit" | "power", string>;

/** An outside spectrum on the atlas's wavelengths, not yet scaled. It lasts until the page is closed. */
export const model = signal<(Overlay & { file: File; choices: Choices }) | null>(null);

const sizeLimit = () => `${atlas.value.limits.model_bytes / 1e6} MB`;

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function upload(file: File, choices: Choices): Promise<void> {
  if (file.size > atlas.value.limits.model_bytes)
    throw new Error(`A model may have ${sizeLimit()}. Cut it down to the atlas’s wavelengths.`);
  const overlay = await ask("model", {
    content: await base64(file),
    air: { air: true, vacuum: false }[choices.medium] ?? null,
    unit: (choices.unit as ModelQuestion["unit"]) || null,
    resolving_power: Number(choices.power) || null,
  });
  model.value = { ...overlay, file, choices };
}

function Choice({ name, label, options }: { name: keyof Choices; label: string; options: string[][] }) {
  const [chosen, choose] = useState(model.peek()?.choices[name] ?? "");
  return (
    <select name={name} aria-label={label} value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

function ModelForm({ close }: { close: () => void }) {
  const [{ busy, problem }, setState] = useState({ busy: false, problem: "" });
  const shown = model.value;
  const submit = (field: (name: string) => string, form: HTMLFormElement) => {
    const given = new FormData(form).get("file") as File;
    const choices = { medium: field("medium"), unit: field("unit"), power: field("power") };
    setState({ busy: true, problem: "" });
    upload(shown && !given.name ? shown.file : given, choices).then(close, (error: Error) =>
      setState({ busy: false, problem: reworded(error.message) }),
    );
  };
  const remove = () => {
    model.value = null;
    close();
  };
  const units = Object.entries(UNITS).map(([unit, { symbol }]) => [unit, symbol]);
  const media = [
    ["vacuum", "Vacuum"],
    ["air", "Air"],
  ];
  return (
    <Form onSubmit={submit}>
      <small>
        A file of up to {sizeLimit()}. It is broadened to the survey’s resolution, resampled, and scaled to the last
        stack. {shown && `Without a new file, ${shown.file.name} is read again.`}
      </small>
      <input type="file" name="file" aria-label="Spectrum file" required={!shown} />
      <div class="row">
        <Choice name="medium" label="Air or vacuum" options={[["", "Medium: from file"], ...media]} />
        <Choice name="unit" label="Wavelength unit" options={[["", "Unit: from file"], ...units]} />
      </div>
      <input
        type="number"
        name="power"
        min={1}
        aria-label="Resolving power"
        placeholder="The survey’s resolving power, if not known"
        defaultValue={shown?.choices.power}
      />
      {shown && <small class="assumed">{shown.assumptions.join(" ")}</small>}
      <Problem>{problem}</Problem>
      <div class="row">
        <button type="submit" class="button primary" aria-busy={busy}>
          Overlay
        </button>
        <button type="button" class="button" disabled={!shown} onClick={remove}>
          Remove
        </button>
      </div>
    </Form>
  );
}

export function ModelUpload() {
  return (
    <Popover title="Overlay a model spectrum" icon={FileUp}>
      {(close) => <ModelForm close={close} />}
    </Popover>
  );
}
