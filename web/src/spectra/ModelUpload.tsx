import { signal } from "@preact/signals";
import { FileUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { Form } from "../controls/Fields";
import { Problem } from "../controls/Messages";
import { Popover } from "../controls/Popover";
import type { ModelQuestion, Values } from "../server/api";
import { ask } from "../server/client";

/** An outside spectrum on the atlas's wavelengths. It lasts until the page is closed. */
export const model = signal<{ name: string; flux: Values } | null>(null);

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function ModelForm({ where, close }: { where: string; close: () => void }) {
  const [{ busy, problem }, setState] = useState({ busy: false, problem: "" });
  const submit = async (field: (name: string) => string, form: HTMLFormElement) => {
    const file = new FormData(form).get("file") as File;
    setState({ busy: true, problem: "" });
    try {
      const { flux } = await ask("model", {
        content: await base64(file),
        air: { air: true, vacuum: false }[field("medium")] ?? null,
        unit: (field("unit") as ModelQuestion["unit"]) || null,
        resolving_power: Number(field("power")) || null,
        where,
      });
      model.value = { name: file.name, flux };
      close();
    } catch (error) {
      setState({ busy: false, problem: (error as Error).message });
    }
  };
  const remove = () => {
    model.value = null;
    close();
  };
  return (
    <Form onSubmit={submit}>
      <small>It is broadened to the survey’s resolution, resampled, and scaled to the last stack.</small>
      <input type="file" name="file" aria-label="Spectrum file" required />
      <div class="row">
        <select name="medium" aria-label="Air or vacuum">
          <option value="">Medium: from file</option>
          <option value="vacuum">Vacuum</option>
          <option value="air">Air</option>
        </select>
        <select name="unit" aria-label="Wavelength unit">
          <option value="">Unit: from file</option>
          <option value="nm">nm</option>
          <option value="angstrom">Å</option>
        </select>
      </div>
      <input
        type="number"
        name="power"
        min={1}
        aria-label="Resolving power"
        placeholder="The survey’s resolving power, if not known"
      />
      <Problem>{problem}</Problem>
      <div class="row">
        <button type="submit" class="button primary" aria-busy={busy}>
          Overlay
        </button>
        <button type="button" class="button" disabled={!model.value} onClick={remove}>
          Remove
        </button>
      </div>
    </Form>
  );
}

export function ModelUpload({ where }: { where: string }) {
  return (
    <Popover title="Overlay a model spectrum" icon={FileUp}>
      {(close) => <ModelForm where={where} close={close} />}
    </Popover>
  );
}
