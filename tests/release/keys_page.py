"""Prints docs/keys.md."""

from triptych.cli.key_reference import key_groups


def keys_page():
    lines = [
        "# Keys",
        "",
        "`triptych help` prints the same. This page is generated: `make keys`.",
    ]
    for group, entries in key_groups().items():
        lines += ["", "## Every run" if group == "run" else f"## job={group}", ""]
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | {default} | {meaning} |" for name, default, meaning in entries]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(keys_page(), end="")
