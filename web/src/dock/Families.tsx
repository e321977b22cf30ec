import { Status } from "../controls/Messages";
import { stars } from "../controls/numbers";
import { useAnswer } from "../server/useAnswer";
import { Sketch } from "../spectra/Sketch";
import { reworded } from "../spectra/units";
import { change, select, view, where } from "../state/store";
import { theme } from "../state/theme";

export function Families() {
  const answer = useAnswer("families", {});
  const review = () =>
    change({
      tab: "review",
      review: { ...view.value.review, pool: "selection", by: "surprise", position: 0, errand: undefined },
    });
  return (
    <div class="pane grow">
      <header class="bar">
        <h2>Families of outliers</h2>
        <small class="grow clip">
          The most surprising stars, grouped by what is odd about them, with their mean residual.
        </small>
        <button type="button" class="button" disabled={!where.value} onClick={review}>
          Review the selection
        </button>
      </header>
      <div class="stage">
        <div class="fill tiles">
          {answer.value?.map(({ cut, description, size, residual }, index) => (
            <button
              key={cut}
              type="button"
              class="tile"
              aria-current={cut === where.value}
              onClick={() => select({ cut, title: `Family ${index + 1}: ${reworded(description)}`, combine: "new" })}
            >
              <span class="row spread">
                <b>Family {index + 1}</b>
                <small>{stars(size)}</small>
              </span>
              <Sketch curves={[{ color: theme.value.accent, values: residual }]} />
              <small>{reworded(description)}</small>
            </button>
          ))}
        </div>
        <Status of={[answer]} />
      </div>
    </div>
  );
}
