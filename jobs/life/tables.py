"""The life job's tables."""

import pyarrow as pa

_SOUP = {"rule": pa.string(), "soup": pa.int64()}
OBJECTS = pa.schema(
    {
        **dict.fromkeys(("rule", "code", "kind"), pa.string()),
        **dict.fromkeys(("cells", "period", "dx", "dy", "dz"), pa.int32()),
        **dict.fromkeys(("count", "first_soup"), pa.int64()),
        **dict.fromkeys(("rle3", "least_rule", "greatest_rule"), pa.string()),
    }
)
TABLES = {
    "life_runs": pa.schema(
        {
            **_SOUP,
            "outcome": pa.string(),
            **dict.fromkeys(("period", "settled_at"), pa.int32()),
            **dict.fromkeys(("initial_population", "final_population", "escaped"), pa.int32()),
        }
    ),
    "life_series": pa.schema({**_SOUP, "step": pa.int32(), "population": pa.int32()}),
    "life_rules": pa.schema(
        {
            **dict.fromkeys(("rule", "behaviour"), pa.string()),
            **dict.fromkeys(("density", "activity", "promise"), pa.float64()),
            "rank": pa.int32(),
            "rule_name": pa.string(),
        }
    ),
    "life_objects": OBJECTS,
    "life_growth": pa.schema(
        {
            **dict.fromkeys(("rule", "code", "kind"), pa.string()),
            **dict.fromkeys(("cells", "period", "dx", "dy", "dz", "gain"), pa.int32()),
            "leaves": pa.string(),
            "steps": pa.int32(),
            **dict.fromkeys(("count", "first_soup"), pa.int64()),
            "rle3": pa.string(),
        }
    ),
    "life_finals": pa.schema({**_SOUP, "rle3": pa.string()}),
}
