"""The page's template, styles and scripts. `main.js` starts it, and `types.d.ts` has its data."""
