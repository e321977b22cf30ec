import { CircleAlert, KeyRound } from "lucide-preact";
import { useErrorBoundary } from "preact/hooks";
import { Empty, Notices } from "./controls/Messages";
import { TokenField } from "./controls/TokenField";
import { useKeys } from "./controls/useKeys";
import { Dock } from "./dock/Dock";
import { Header } from "./Header";
import { inOrder } from "./review/keys";
import { Unsaved } from "./review/Unsaved";
import { ScatterPanel } from "./scatter/ScatterPanel";
import { trouble } from "./server/client";
import { Sidebar } from "./sidebar/Sidebar";
import { adjust, change, redo, undo, view } from "./state/store";

export function Failure({ error }: { error: Error }) {
  if (trouble.value?.needsToken) {
    return (
      <div class="empty">
        <KeyRound />
        <h3>This atlas is private</h3>
        <p>{error.message}</p>
        <TokenField onTaken={() => location.reload()} />
      </div>
    );
  }
  return (
    <Empty icon={CircleAlert} title="The portal cannot show this">
      {error.message} <a href="./">Start from the first view</a>
    </Empty>
  );
}

function Workspace() {
  const { expanded, steps, tab } = view.value;
  useKeys({
    p: () => adjust({ tool: "pan" }),
    z: () => adjust({ tool: "zoom" }),
    l: () => adjust({ tool: "lasso" }),
    b: () => adjust({ tool: "box" }),
    f: () => adjust({ expanded: !expanded }),
    c: () => document.getElementById("cut")?.focus(),
    "/": () => document.getElementById("search")?.focus(),
    "mod+z": inOrder(undo),
    "mod+shift+z": inOrder(redo),
    ...(steps.length > 0 && { escape: () => change({ steps: [] }) }),
  });
  return (
    <div class="app">
      <Header />
      <Sidebar />
      <main class={expanded ? "expanded" : tab === "review" ? "review" : undefined}>
        {!expanded && [0, 1].map((index) => <ScatterPanel key={index} index={index} />)}
        <Dock />
      </main>
      <Notices>
        <Unsaved />
      </Notices>
    </div>
  );
}

export function App() {
  const [error] = useErrorBoundary();
  return error ? <Failure error={error} /> : <Workspace />;
}
