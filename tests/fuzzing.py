from hypothesis import strategies as st

_PIECES = [
    *"0123456789,;/.$!#=-\"' \t\n\r\0bo",
    "..",
    "1e999",
    "9" * 30,
    "nan",
    "٣",
    "²",
    "\ufeff",
    "z=",
    "x=",
]


@st.composite
def mutants(draw, *samples):
    """One of the samples, with a few stretches replaced."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        at, cut = draw(st.integers(0, len(text))), draw(st.integers(0, 5))
        text = text[:at] + draw(st.sampled_from(_PIECES) | st.text(max_size=2)) + text[at + cut :]
    return text
