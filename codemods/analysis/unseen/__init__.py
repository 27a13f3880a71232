"""The model of code out of sight: every route to a value or a function that no name shows.

| Module | Route |
|---|---|
| `objects` | An object of unknown class, or a call of unknown code |
| `handed_on` | A function or class that is passed, stored, registered or decorated |
| `instances` | An instance that is handed to such code, or whose trail is lost |
| `lookups`, `keys` | `getattr`, `globals()` and `eval` with a key that is chosen at run time |
| `loading` | A module that is loaded by name, or a class that a string or a settings file names |
| `callers` | The calls that these routes add to a function |
| `stores` | The values that they add to a container, an attribute or a global |
| `takers` | The unknown code that a value is handed to |
| `effort` | None; it bounds the work of the others |
| `hooks` | The functions that an unresolved call may run |
"""
