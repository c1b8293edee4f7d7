from agents.thinkers.starting import start_run

THREAT = "Refund it or I will cancel."


def opens_everything(name, question, state):
    """Takes the first of any options, and so never finishes. It is sure of the threat, and unsure about billing."""
    if question["type"] == "choice":
        return None
    text = state["messages"][name.partition("_")[0]]
    return 0.99 if "cancel" in text else 0.4 if "billed" in text else 0.01


def begin(agent, text="support", slug="inbox"):
    return start_run(agent=agent, slug=slug, text=text, started_by=None)


def install(folder, **thinkers):
    """Makes the folder hold a package that offers these entry points, once it is on the path."""
    (info := folder / "plug_in-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plug-in\nVersion: 1\n")
    lines = [f"{slug} = {value}\n" for slug, value in thinkers.items()]
    (info / "entry_points.txt").write_text("".join(["[meshsite.thinkers]\n", *lines]))
    return folder
