from django.urls import path

from urbanportal.search import api

urlpatterns = [
    path("api/cities/<slug:name>/search", api.Lookup.as_view(), name="search"),
    path("api/cities/<slug:name>/search/words", api.Words.as_view(), name="search-words"),
    path("api/cities/<slug:name>/regions/<int:pk>/similar", api.Similar.as_view(), name="similar-regions"),
    path("api/cities/<slug:name>/embedding-plot", api.Plot.as_view(), name="embedding-plot"),
]
