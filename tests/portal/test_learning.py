import oddstar


def test_a_sample_is_found_learned_and_audited_as_in_python(connect, own_marked):
    client, examples = connect(own_marked.path), own_marked.select("mark = 'emission' AND bp_rp < 1.2")
    like = client.post("more-like", json={"where": examples.expression, "count": 5}).json()
    assert [star["source_id"] for star in like["stars"]] == list(
        map(str, own_marked.more_like(examples, 5)["source_id"])
    )

    learned = client.post("classify", json={"name": "line", "examples": examples.expression}).json()
    sample = oddstar.open(own_marked.path).select("p_line > 0.5")
    assert (learned["members"], learned["recall"]["total"]) == (len(sample), len(examples))
    assert len(own_marked.select(learned["doubtful"])) == 20

    where = {"where": sample.expression}
    assert client.post("last-audit", json=where).json() == {"audit": None}
    audit = client.post("audit", json=where | {"strengths": [1]}).json()
    assert audit["summary"] == sample.last_audit().summary
    assert client.post("last-audit", json=where).json() == {"audit": audit}

    estimated = client.post("estimate", json={"column": "teff"}).json()
    assert estimated == vars(own_marked.estimate("teff"))
    listed = client.post("measurement-list").json()["saved"]
    assert [one["name"] for one in listed] == ["p_line", "teff_estimate"]
