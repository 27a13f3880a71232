"""The model of unseen code: every route to a value or a function that no name shows.

| Module | What it finds |
|---|---|
| `unknown_code` | Objects of unknown class, and calls of unknown code |
| `function_values` | The calls of a function or class that is passed, stored, registered or decorated |
| `escapes` | The instances that reach unknown code, or whose trail is lost |
| `lookups` | `getattr`, `globals()` and `eval` with a key that is chosen at run time |
| `loading` | Modules that are loaded by name, and classes that a string or a settings file names |
| `callers` | The calls that these routes add to a function |
| `stores` | The values that they add to a container, an attribute or a global |
| `exposure` | The unknown code that one value is passed to |
| `hooks` | The functions that an unresolved call may run |

`routes` offers these to the analyses of values and calls, and `analysis.budget` bounds their work.
"""
