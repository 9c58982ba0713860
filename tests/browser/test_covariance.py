def test_the_riccati_scenario_links_to_the_page_whose_views_fit_the_screen(dashboard):
    page = dashboard.open("/?scenario=riccati&filters=ekf").page
    page.locator("#notes").get_by_role("link", name="Covariance page").click()
    page.wait_for_url("**/covariance*")
    assert "is forgotten" in dashboard.settle().text("hint")
    for view, curve in [
        ("Observability", "Upper bound, Lemma 7.1"),
        ("Error sensitivity", "Actual"),
        ("Riccati equation", "Steady state"),
    ]:
        assert dashboard.choose("plot", view).curves(curve)
        summary = page.locator("#summary").bounding_box()
        assert summary["y"] + summary["height"] <= 768
        page.locator("#notes section").first.locator("mjx-container").first.wait_for()
        assert page.locator("[data-mjx-error]").count() == 0


def test_actual_and_computed_follow_a_drag_and_the_optimum_stays(dashboard):
    dashboard.open("/covariance?scenario=random-walk&view.covariance.plot=sensitivity")
    assert "coincide" in dashboard.text("hint")
    optimal, seen = dashboard.curves("Optimal"), [dashboard.curves("Actual")]
    x, y = dashboard.grab("assumed.R.y")
    for pixels in (15, 30):
        dashboard.page.mouse.move(x + pixels, y)
        assert dashboard.settle().curves("Actual") not in seen
        seen.append(dashboard.curves("Actual"))
        assert dashboard.curves("Optimal") == optimal
        assert "cautious" in dashboard.text("hint")
    dashboard.page.mouse.up()
