import numpy as np

from tests.urbanportal.results_city import CODES, make_city
from training.encoders import load_encoder

WORDS = "/api/cities/riverton/search/words"


def test_both_kinds_of_image_are_ranked_by_their_cosine_with_the_phrase(client, warm_worker, tiny_encoder):
    [phrase] = load_encoder(tiny_encoder).encode_texts(["tree-lined street"])
    known = make_city(width=len(phrase))
    make_city("secret", public=False, seed=1, width=len(phrase))
    found = client.get(WORDS, {"q": "tree-lined street", "limit": 6}).json()
    regions, photos = np.argsort(-known.satellite @ phrase)[:6], np.argsort(-known.street @ phrase)
    assert [hit["region_id"] for hit in found["regions"]] == [CODES[row] for row in regions]
    assert [hit["photo_id"] for hit in found["photos"]] == [f"p{row}" for row in photos]
    np.testing.assert_allclose([hit["score"] for hit in found["photos"]], known.street[photos] @ phrase, atol=1e-3)


def test_without_a_worker_the_answer_says_so(client, db):
    make_city()
    response = client.get(WORDS, {"q": "trees"})
    assert (response.status_code, "no worker is running" in response.json()["detail"]) == (503, True)


def test_a_city_without_embeddings_is_told_what_to_run(client, db):
    make_city(encoder="another")
    assert "run embed" in client.get(WORDS, {"q": "trees"}).json()["detail"]
