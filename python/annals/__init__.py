"""Long-term memory for AI agents.

```python
ana = annals.Memory("memory").user("ana")
ana.add("I'm allergic to peanuts.")
prompt = ana.context("What should I cook tonight?").text
```
"""

from annals._native import VERSION

__version__ = VERSION

# The `annals` command starts here too, for every hook, and has no time for the classes, nor even for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from annals._exports import *
else:

    def __getattr__(name):
        if name[:1].isupper() or name.startswith(("to_", "__all__")):
            from annals import _exports

            if name in ["__all__", *_exports.__all__]:
                return getattr(_exports, name)
        raise AttributeError(f"module 'annals' has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__getattr__("__all__")]
