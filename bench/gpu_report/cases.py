"""The cases that the report times, and the least work that each of them needs."""

from dataclasses import dataclass, fields
from typing import Any, Self

ELEMENT_BYTES = {"float64": 8, "float32": 4, "float16": 2, "bfloat16": 2}
FITS = ("regression", "ridge", "lda", "pca")
RESULTS = ("predict", "classify", "probabilities", "transform")

GROUPS = {
    "Thin fits": """
        regression n=4
        regression n=16
        regression n=16 order=F
        regression n=16 weights=1
        regression n=61
        regression n=64
        regression n=64 type=float64
        regression n=64 type=bfloat16
        regression n=64 inference=1
        regression n=64 data=onehot
        regression n=64 data=correlated
        lda n=16
        lda n=64
    """,
    "Wide fits": """
        regression n=256
        regression n=1024
        ridge n=768 data=layernorm
        ridge n=768 type=bfloat16 data=activations
        ridge n=768 type=bfloat16 data=activations outputs=256
        lda n=768 type=bfloat16 data=activations classes=1000
        pca n=768 type=bfloat16 data=activations
        ridge n=768 type=bfloat16 data=activations precision=fast
        lda n=768 type=bfloat16 data=activations precision=fast
        regression n=512 precision=fast
    """,
    "Gradients": """
        gradient n=16
        gradient n=64
        gradient n=768 type=bfloat16
    """,
    "Results over rows": """
        predict n=16
        predict n=64
        classify n=64
        classify n=768 type=bfloat16 classes=1000
        probabilities n=768 type=bfloat16 classes=1000
        probabilities n=768 type=bfloat16 classes=1000 precision=fast
        transform n=768 outputs=256
        classify n=768 type=bfloat16 classes=1000 rows=256
    """,
    "Streams and small fits": """
        update n=768 type=bfloat16 data=activations rows=4096
        update n=768 type=bfloat16 data=activations rows=4096 waits=1
        update n=768 type=bfloat16 data=activations rows=256
        update n=64 rows=4096
        regression n=64 rows=100000
        lda n=64 rows=100000
        ridge n=1024 rows=4096
    """,
}
GROUP_OF = {
    line.strip(): group for group, lines in GROUPS.items() for line in lines.strip().splitlines()
}

CHOICES = {
    "operation": (*FITS, *RESULTS, "gradient", "update"),
    "type": tuple(ELEMENT_BYTES),
    "order": ("C", "F"),
    "data": ("normal", "onehot", "correlated", "activations", "layernorm"),
}


@dataclass(frozen=True)
class Case:
    name: str
    operation: str
    n: int
    type: str = "float32"
    order: str = "C"
    data: str = "normal"
    precision: str = "auto"
    classes: int = 10
    outputs: int = 1
    weights: int = 0
    inference: int = 0
    waits: int = 0
    #: A case with no rows of its own takes as many as its share of the memory holds.
    rows: int = 0

    @classmethod
    def parse(cls, name: str) -> Self:
        operation, *words = name.split() or [""]
        kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)[2:]}
        try:
            settings = {key: kinds[key](value) for key, value in (w.split("=") for w in words)}
            case = cls(name, operation, **settings)
        except (KeyError, TypeError, ValueError):
            raise ValueError(
                f"'{name}' must be an operation, then n=COLUMNS and any of {', '.join(kinds)}"
            ) from None
        for key, choices in CHOICES.items():
            if getattr(case, key) not in choices:
                raise ValueError(f"the {key} of '{name}' must be one of {', '.join(choices)}")
        if min(case.n, case.outputs) < 1 or case.classes < 2 or case.rows < 0:
            raise ValueError(f"'{name}' needs n ≥ 1, outputs ≥ 1, classes ≥ 2 and rows ≥ 0")
        return case

    @property
    def is_labelled(self) -> bool:
        return self.operation in ("lda", "classify", "probabilities")

    @property
    def width(self) -> int:
        """The scores or the targets of one row."""
        return self.classes if self.operation in ("classify", "probabilities") else self.outputs

    @property
    def bytes_per_row(self) -> int:
        """One read of each operand, and one write of the result."""
        result = max(4, ELEMENT_BYTES[self.type]) if self.operation in RESULTS else 4
        beside = {"lda": 4, "classify": 8, "pca": 0, "update": 0}
        return (
            self.n * ELEMENT_BYTES[self.type]
            + beside.get(self.operation, result * self.width)
            + 4 * self.weights
        )

    @property
    def flops_per_row(self) -> int:
        if self.operation in RESULTS:
            return 2 * self.n * self.width
        if self.operation == "gradient":
            return 4 * self.n * self.outputs
        return self.n * (self.n + 1) + 2 * self.n * (self.outputs - 1)

    def rows_in(self, memory_bytes: int) -> int:
        """The scores count too, because the plain lines hold them even where tallfit does not."""
        rows = memory_bytes // (self.n * ELEMENT_BYTES[self.type] + 4 * self.width)
        # A multiple of 32 keeps the columns of a column-major X aligned.
        return max(rows, self.least_rows + 31) // 32 * 32

    @property
    def least_rows(self) -> int:
        """A fit needs these to be tall."""
        return 2 * self.n + 4 * self.classes * self.is_labelled + 32


def chosen(words: list[str]) -> list[Case]:
    """A word with a space is a case of the caller's own. Any other picks those that contain it."""
    names: list[str] = []
    for word in words or [""]:
        picked = [word] if " " in word else [name for name in GROUP_OF if word in name]
        if not picked:
            raise ValueError(f"no case contains '{word}'")
        names += picked
    return [Case.parse(name) for name in dict.fromkeys(names)]
