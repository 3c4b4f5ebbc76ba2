import { render } from "preact";
import { Gate } from "./shell/gate";
import { preference } from "./state/preferences";
import { locale } from "./text/language";

document.documentElement.lang = locale;
document.documentElement.dataset.theme = preference("theme");
render(<Gate />, document.getElementById("app") as HTMLElement);
