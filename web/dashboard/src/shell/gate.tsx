import { useEffect, useState } from "preact/hooks";
import { get, request, SIGNED_OUT } from "../api/client";
import { useLoad } from "../api/load";
import type { Session, Setup } from "../api/types";
import { Load } from "../parts/states";
import { App } from "./app";
import { Login } from "./login";

/** Shows the login or the dashboard, whichever the server says is due. */
export function Gate() {
  const [visit, setVisit] = useState(0);
  const check = () => setVisit((count) => count + 1);
  const loaded = useLoad(String(visit), async (signal) => {
    const session = await get<Session>("session", {}, signal);
    const admitted = session.signed_in || !session.login_required;
    return { session, setup: admitted ? await get<Setup>("setup", {}, signal) : undefined };
  });
  const admitted = Boolean(loaded.data?.setup);
  useEffect(() => {
    if (!admitted) return;
    addEventListener(SIGNED_OUT, check, { once: true });
    return () => removeEventListener(SIGNED_OUT, check);
  }, [admitted]);

  if (!loaded.data) {
    return (
      <main class="page">
        <Load of={loaded} height={0}>
          {() => null}
        </Load>
      </main>
    );
  }
  const { session, setup } = loaded.data;
  const signOut = () => request("api/session", { method: "DELETE" }).then(check, check);
  if (!setup) return <Login onSignedIn={check} />;
  return <App setup={setup} onSignOut={session.login_required ? signOut : undefined} />;
}
