"""Configs and results, in few words."""

from acal.data.label_config import LabelConfig

_TYPES = {"selected": "pairwise", "text": "textarea"}


def config(controls, shown='<Text name="t" value="$text"/>'):
    return LabelConfig.parse(f"<View>{shown}{controls}</View>")


def options(*values, **nested):
    inner = "".join(f'<Choice value="{name}">{below}</Choice>' for name, below in nested.items())
    return inner + "".join(f'<Choice value="{value}"/>' for value in values)


def part(name, **value):
    kind = "labels" if "labels" in value else next(iter(value))
    return {"from_name": name, "to_name": "t", "type": _TYPES.get(kind, kind), "value": value}


def span(start, end, label, name="ner", **more):
    return part(name, start=start, end=end, labels=[label], **more)
