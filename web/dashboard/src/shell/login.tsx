import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, get, request } from "../api/client";
import type { Session } from "../api/types";
import { t } from "../text/language";
import { Brand, Preferences } from "./header";

/** Returns what went wrong, if anything did. */
async function signIn(password: string): Promise<string | undefined> {
  try {
    const headers = { "Content-Type": "application/json" };
    await request("api/session", { method: "POST", headers, body: JSON.stringify({ password }) });
    return (await get<Session>("session", {})).signed_in ? undefined : t.cookieRefused;
  } catch (thrown) {
    const { status, message } = thrown as ApiError;
    return { 401: t.wrongPassword, 429: t.tooManyTries }[status] ?? message;
  }
}

export function Login({ onSignedIn }: { onSignedIn(): void }) {
  const input = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState(false);
  useEffect(() => {
    document.title = `${t.signIn} · alogd`;
    input.current?.focus();
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    setBusy(true);
    const failure = await signIn(input.current?.value ?? "");
    setBusy(false);
    setProblem(failure);
    if (failure) input.current?.select();
    else onSignedIn();
  }
  return (
    <main class="login">
      <form class="card" method="post" onSubmit={submit}>
        <h1 class="brand">
          <Brand />
        </h1>
        <label>
          {t.password}
          <input ref={input} type="password" name="password" autocomplete="current-password" required />
        </label>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <button type="submit" class="button primary" disabled={busy}>
          {t.signIn}
        </button>
      </form>
      <div class="row">
        <Preferences />
      </div>
    </main>
  );
}
