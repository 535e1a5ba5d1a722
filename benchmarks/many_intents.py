"""The time to index 150 intents and to choose one of them. Their wording is generated from templates."""

import asyncio
import itertools
import json

from benchmarks.intents import measure_speed

ACTIONS = ("order", "cancel", "return", "repair", "insure", "sell", "rent", "upgrade", "track", "register")
PRODUCTS = (
    *("bicycle", "laptop", "fridge", "camera", "piano", "sofa", "printer", "boiler"),
    *("watch", "tent", "phone", "lawnmower", "television", "canoe", "mattress"),
)
EXAMPLES = ("I want to {} a {}", "Can I {} my {}", "Help me {} the {}", "How do I {} a {}", "Please {} my {}")
UTTERANCE = "Hello, I was hoping that you could {} this {} for me today"

if __name__ == "__main__":
    shop = {
        "_".join(pair): {
            "examples": [example.format(*pair) for example in EXAMPLES],
            "utterances": [UTTERANCE.format(*pair)],
        }
        for pair in itertools.product(ACTIONS, PRODUCTS)
    }
    print(json.dumps(asyncio.run(measure_speed({"domains": {"shop": shop}})), indent=2))
