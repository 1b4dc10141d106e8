import re


def test_finance_makes_a_token_sees_it_once_and_revokes_it(person, box, gateway):
    finance = person("finance")
    page = finance.submit("/tokens", key="default", name="night shift", days="90")
    [secret] = re.findall(r"hsdk_\w+", page.text)
    assert page.headers["cache-control"] == "no-store"
    assert secret not in finance.get("/tokens").text
    agent = gateway.http()
    agent.headers["Authorization"] = f"Bearer {secret}"
    assert agent.get("/v1/spend").status_code == 200

    [token] = box.client.tokens.all()
    finance.submit("/tokens/revoke", id=token.id)
    assert agent.get("/v1/spend").status_code == 401
    assert box.client.tokens.all()[0].revoked_by == token.created_by == "a-finance"


def test_a_bad_form_makes_no_token(person, box):
    finance = person("finance")
    for days in ("soon", "0", "9999"):
        assert finance.submit("/tokens", key="default", name="agent", days=days).status_code >= 400
    assert box.client.tokens.all() == []


def test_a_token_for_a_mistyped_key_is_marked(person):
    finance = person("finance")
    assert "cannot spend" not in finance.submit("/tokens", key="default", name="agent").text
    assert "cannot spend" in finance.submit("/tokens", key="defualt", name="agent").text
