/** The token that opens the portal. A browser keeps its storage for each port apart, unlike its cookies. */

const KEY = `oddstar token ${location.pathname}`;
// The owner's other tabs share the token. A frame does not, since any site could be the one around it.
const storage = window === top ? localStorage : sessionStorage;

/** Read for each request, since another tab may have brought the token of a restarted server. */
export const token = () => storage.getItem(KEY);

/** Keep the token of a link, and say whether it had one. */
export function takeToken(link: string): boolean {
  const given = link.match(/[#&]token=([\w-]+)/)?.[1];
  if (given) storage.setItem(KEY, given);
  return Boolean(given);
}

takeToken(location.hash);
addEventListener("popstate", () => takeToken(location.hash) && location.reload());
