const STORED_THEME = "baton.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(STORED_THEME) ?? "system";
}

/** Between the system's theme and the other one. */
export function switchTheme(): void {
  const [system, other] = prefersDark.matches ? ["dark", "light"] : ["light", "dark"];
  if ((localStorage.getItem(STORED_THEME) ?? system) === system) {
    localStorage.setItem(STORED_THEME, other);
  } else localStorage.removeItem(STORED_THEME);
  applyTheme();
}
