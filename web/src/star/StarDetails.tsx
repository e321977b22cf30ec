import { signal } from "@preact/signals";
import { Segments } from "../controls/Buttons";
import { Status } from "../controls/Messages";
import { cellText, count } from "../controls/numbers";
import type { Defect, Explanation, Star } from "../server/api";
import type { Answer } from "../server/useAnswer";
import { zoomSpectra } from "../spectra/SpectrumChart";
import { reworded } from "../spectra/units";
import { columnNamed } from "../state/atlas";
import { listedIds } from "../state/steps";
import { change, select, showStar } from "../state/store";
import { CorrelationChart } from "./CorrelationChart";
import { verdictClass } from "./Headline";

const detail = signal<"why" | "catalog" | "neighbors">("why");

function Stretches({ title, stretches }: { title: string; stretches: Omit<Defect, "kind">[] }) {
  if (!stretches.length) return null;
  return (
    <>
      <h4>{title}</h4>
      {stretches.map(({ low, high, text }, index) => (
        <button
          key={index}
          type="button"
          class="item"
          title="Zoom to it"
          disabled={low === null}
          onClick={() => low !== null && high !== null && zoomSpectra([low - 1, high + 1])}
        >
          {reworded(text)}
        </button>
      ))}
    </>
  );
}

function Ranks({ star }: { star: Star }) {
  return (
    <dl class="values">
      {star.ranks.map(({ by, rank, range }) => (
        <div key={by}>
          <dt>
            {by} {cellText(star.values[by], 3)}
          </dt>
          <dd>
            #{count(rank)}{" "}
            {range && (
              <small title="Where the rank could fall with another forest">{range.map(count).join(" to ")}</small>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Why({ star, explanation }: { star: Star; explanation?: Explanation }) {
  const {
    source_id: id,
    values,
    ranks: [first],
  } = star;
  const double = explanation?.verdict === "double-lined";
  const correlation = explanation && <CorrelationChart {...explanation.correlation} double={double} />;
  return (
    <>
      <div class="row spread">
        <b>
          #{count(first.rank)}{" "}
          <small>
            by {first.by}, {cellText(values[first.by], 3)}
          </small>
        </b>
        {explanation && <span class={`badge ${verdictClass(explanation.verdict)}`}>{explanation.verdict}</span>}
      </div>
      {explanation && <p>{reworded(explanation.summary)}</p>}
      <button
        type="button"
        class="button plain flush"
        onClick={() => change({ tab: "alike", alike: { title: id, cut: listedIds([id]) } })}
      >
        More like this
      </button>
      {explanation && (
        <>
          {double && correlation}
          <Stretches title="Departures from the expected spectrum" stretches={explanation.stretches} />
          <Stretches title="Defects, which the scores leave out" stretches={explanation.defects} />
          {!double && correlation}
          <h4>Scores and ranks</h4>
          <Ranks star={star} />
          <Stretches title="Where the forest sets it apart" stretches={explanation.forest} />
        </>
      )}
    </>
  );
}

function Catalog({ star }: { star: Star }) {
  return (
    <dl class="values">
      {Object.entries(star.values).map(([name, value]) => (
        <div key={name}>
          <dt class="clip">{name}</dt>
          <dd>
            {cellText(value, 8)} <small>{value !== null && columnNamed(name)?.unit}</small>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Neighbors({ star }: { star: Star }) {
  const title = `${star.source_id} and its neighbors`;
  return (
    <>
      <div class="row spread">
        <h4>Nearest first, with distance</h4>
        <button type="button" class="button plain" onClick={() => select({ cut: star.neighbors_cut, title })}>
          Select them
        </button>
      </div>
      {star.neighbors.map(({ source_id, distance }) => (
        <button key={source_id} type="button" class="item" onClick={() => showStar(source_id)}>
          <span class="grow clip">{source_id}</span>
          <small>{distance.toFixed(3)}</small>
        </button>
      ))}
    </>
  );
}

export function StarDetails({ star, why }: { star: Star; why: Answer<Explanation> }) {
  return (
    <>
      <header class="bar">
        <Segments
          label="Details"
          value={detail.value}
          options={[
            { value: "why", text: "Why odd" },
            { value: "catalog", text: "Catalog" },
            { value: "neighbors", text: "Neighbors" },
          ]}
          onChange={(next) => {
            detail.value = next as typeof detail.value;
          }}
        />
      </header>
      <div class="stage">
        <div class="fill list">
          {detail.value === "why" && <Why star={star} explanation={why.value} />}
          {detail.value === "catalog" && <Catalog star={star} />}
          {detail.value === "neighbors" && <Neighbors star={star} />}
        </div>
        {detail.value === "why" && <Status of={[why]} />}
      </div>
    </>
  );
}
