"""Rules by the names that Jason Rampe gave them ("3D Cellular Automata", Softology, 2019)."""

import re

NAMED = {
    "3dbrain": "/4/2/M",
    "445": "4/4/5/M",
    "amoeba": "9-26/5-7,12-13,15/5/M",
    "architecture": "4-6/3/2/M",
    "builder1": "2,6,9/4,6,8-9/10/M",
    "builder2": "5-7/1/2/M",
    "clouds1": "13-26/13-14,17-19/2/M",
    "clouds2": "12-26/13-14/2/M",
    "construction": "0-2,4,6-11,13-17,21-26/9-10,16,23-24/2/M",
    "coral": "5-8/6-7,9,12/4/M",
    "crystalgrowth1": "0-6/1,3/2/N",
    "crystalgrowth2": "1-2/1,3/5/N",
    "diamondgrowth": "5-6/1-3/7/N",
    "morestructures": "7-26/4/4/M",
    "pulsewaves": "3/1-3/10/M",
    "pyroclastic": "4-7/6-8/10/M",
    "shells": "3,5,7,9,11,15,17,19,21,23-24,26/3,6,8-9,11,14-17,19,24/7/M",
    "singlepointreplication": "/1/2/M",
    "slowdecay1": "13-26/10-26/3/M",
    "slowdecay2": "1,4,8,11,13-26/13-26/5/M",
    "spikygrowth": "0-3,7-9,11-13,18,21-22,24,26/13,17,20-26/4/M",
    "stablestructures": "13-26/14-19/2/M",
    "symmetry": "/2/10/M",
    "vonneumannbuilder": "1-3/1,4-5/5/N",
}


def bare(name: str) -> str:
    """Return a name as NAMED spells it: lower case, less spaces, `_` and any `-` after a letter."""
    return re.sub(r"[\s_]|(?<=[a-z])-", "", name.lower())
