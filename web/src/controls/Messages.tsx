import { CircleAlert, Copy, type LucideIcon, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Answer } from "../server/useAnswer";
import { dismiss, notices, notify } from "../state/notices";
import { ActionButton, IconButton } from "./Buttons";

export function Problem({ children }: { children?: string | null }) {
  if (!children) return null;
  return (
    <p class="problem" role="alert">
      <CircleAlert />
      {children}
    </p>
  );
}

/** Lies over a plot or list: a bar while it is loading, and the reason if it failed. */
export function Status({ of }: { of: Answer<unknown>[] }) {
  const failed = of.find((answer) => answer.error);
  if (!failed) return <div class="progress" aria-busy={of.some((answer) => answer.busy)} />;
  return (
    <div class="failure">
      <Problem>{failed.error}</Problem>
      <button type="button" class="button" onClick={failed.retry}>
        Try again
      </button>
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <div class="empty">
      <Icon />
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

/** Text to take away. It is shown as well, since browsers give no clipboard to a page on plain HTTP. */
export function Copyable({ label, text }: { label: string; text: string }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => notify("Copied."));
  return (
    <>
      <textarea
        class="code"
        aria-label={label}
        readOnly
        rows={5}
        value={text}
        onFocus={(event) => event.currentTarget.select()}
      />
      {navigator.clipboard && (
        <ActionButton action={copy}>
          <Copy /> Copy
        </ActionButton>
      )}
    </>
  );
}

export function Notices({ children }: { children: ComponentChildren }) {
  return (
    <div class="notices" aria-live="polite">
      {notices.value.map((notice) => (
        <div key={notice.text} class="notice">
          {notice.failed ? <Problem>{notice.text}</Problem> : <p>{notice.text}</p>}
          <IconButton icon={X} title="Dismiss" onClick={() => dismiss(notice)} />
        </div>
      ))}
      {children}
    </div>
  );
}
