/** Short messages about actions that have no place of their own on the page. */
import { signal } from "@preact/signals";
import { Unreachable } from "../server/client";

export interface Notice {
  text: string;
  failed: boolean;
}

export const notices = signal<Notice[]>([]);
let lastFailure: Notice | undefined;

export function dismiss(notice?: Notice): void {
  notices.value = notices.peek().filter((other) => other !== notice);
}

/** A failure stays until it is dismissed. */
export function notify(text: string, failed = false): Notice {
  const notice = { text, failed };
  notices.value = [...notices.peek().filter((other) => other.text !== text), notice];
  if (!failed) setTimeout(() => dismiss(notice), 5000);
  return notice;
}

/** Do what the user asked. Why it failed stays on screen until they try something again. */
export async function attempt(action: () => Promise<unknown>): Promise<void> {
  dismiss(lastFailure);
  await action().catch((error: Error) => {
    dismiss(lastFailure);
    if (!(error instanceof Unreachable)) lastFailure = notify(error.message, true);
  });
}
