import type { Exact, Path, Question } from "../server/api";
import { download } from "../server/client";
import { ActionButton } from "./Buttons";

const TABLE_FORMATS = { csv: "CSV", ecsv: "ECSV", fits: "FITS", vot: "VOTable", parquet: "Parquet" };

interface Props<P extends Path, Q> {
  path: P;
  question: Exact<Q, Question<P>>;
  /** The file's name without its suffix. */
  name: string;
  onDone: () => void;
  /** Titles by suffix. */
  formats?: Record<string, string>;
}

/** A button for each format of a download. */
export function Downloads<P extends Path, Q extends Question<P>>(props: Props<P, Q>) {
  const { path, question, name, onDone, formats = TABLE_FORMATS } = props;
  return (
    <div class="row even">
      {Object.entries(formats).map(([format, title]) => (
        <ActionButton
          key={format}
          action={() => download(path, { ...(question as object), format }, `${name}.${format}`).then(onDone)}
        >
          {title}
        </ActionButton>
      ))}
    </div>
  );
}
