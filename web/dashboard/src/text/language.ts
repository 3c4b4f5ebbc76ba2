// The language is fixed for the life of the page: choosing another reloads it, which loses nothing as the
// state is in the address.
import { preference, setPreference } from "../state/preferences";
import { en } from "./en";
import { zh } from "./zh";

const spoken = [preference("language"), ...navigator.languages].find((tag) => /^(en|zh)\b/.test(tag)) ?? "en";

export const language = spoken.startsWith("zh") ? "zh" : "en";
export const t = { en, zh }[language];

/** For numbers and dates. English keeps the reader's own variant, and with it the order of day and month. */
export const locale =
  language === "zh" ? "zh-CN" : (navigator.languages.find((tag) => /^en-[A-Z]{2}$/.test(tag)) ?? "en");

export function switchLanguage(): void {
  setPreference("language", language === "zh" ? "en" : "zh");
  location.reload();
}

/** Looks up a name that comes from outside, and so may be "constructor". */
export function named<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
