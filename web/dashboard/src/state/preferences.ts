// What belongs to the reader rather than to a link. A browser may forbid storage, and then nothing is remembered.

type Name = "language" | "theme";

export function preference(name: Name): string {
  try {
    return localStorage.getItem(`alogd.${name}`) ?? "";
  } catch {
    return "";
  }
}

export function setPreference(name: Name, value: string): void {
  try {
    localStorage.setItem(`alogd.${name}`, value);
  } catch {}
}
