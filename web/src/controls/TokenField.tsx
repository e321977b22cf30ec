import { takeToken } from "../server/token";
import { Form } from "./Fields";

/** For an owner whose link cannot be opened as it was printed, as through a proxy or another port. */
export function TokenField({ onTaken }: { onTaken: () => void }) {
  const submit = (text: string) => (takeToken(text) || takeToken(`#token=${text}`)) && onTaken();
  return (
    <Form class="row" onSubmit={(field) => submit(field("token"))}>
      <input name="token" type="password" aria-label="Token" placeholder="Or paste it here" autocomplete="off" />
      <button type="submit" class="button primary">
        Open
      </button>
    </Form>
  );
}
