import { useState } from "preact/hooks";
import { IconButton } from "../parts/icon";
import { Link } from "../parts/link";
import { useDashboard } from "../state/context";
import { preference, setPreference } from "../state/preferences";
import { views } from "../state/state";
import { switchLanguage, t } from "../text/language";

export function Brand() {
  return (
    <>
      <img src="icon.svg" alt="" width={26} height={26} /> alogd
    </>
  );
}

const themes = ["system", "light", "dark"] as const;

export function Preferences() {
  const [theme, setTheme] = useState(themes.find((one) => one === preference("theme")) ?? "system");
  function nextTheme() {
    const next = themes[themes.indexOf(theme) + 1] ?? "system";
    setTheme(next);
    setPreference("theme", next);
    document.documentElement.dataset.theme = next;
  }
  return (
    <>
      <button type="button" class="plain" onClick={switchLanguage}>
        {t.otherLanguage}
      </button>
      <IconButton icon={theme} label={t.themes[theme]} onClick={nextTheme} />
    </>
  );
}

export function Header({ onSignOut }: { onSignOut?(): void }) {
  const { state } = useDashboard();
  return (
    <header class="top">
      <div class="page">
        <button type="button" class="button skip" onClick={() => document.querySelector("main")?.focus()}>
          {t.skipToContent}
        </button>
        <Link class="brand" to={{ view: "overview" }}>
          <Brand />
        </Link>
        <nav>
          {views.map((view) => (
            <Link key={view} to={{ view }} current={view === state.view}>
              {t.views[view]}
            </Link>
          ))}
        </nav>
        <div class="row">
          <Preferences />
          {onSignOut && <IconButton icon="signOut" label={t.signOut} onClick={onSignOut} />}
        </div>
      </div>
    </header>
  );
}
