from django.urls import path

from urbanportal.cities import adding, pages, removing

urlpatterns = [
    path("cities/", pages.city_list, name="cities"),
    # With no slash at its end, so that a city may be named "new".
    path("cities/new", adding.new_city, name="new-city"),
    path("cities/<slug:name>/", pages.overview, name="city"),
    path("cities/<slug:name>/photos/", pages.photos, name="city-photos"),
    path("cities/<slug:name>/access/", pages.access, name="city-access"),
    path("cities/<slug:name>/add/<slug:data>/", adding.upload, name="city-upload"),
    path("cities/<slug:name>/fetch/", adding.fetch, name="city-fetch"),
    path("cities/<slug:name>/build/", adding.build, name="city-build"),
    path("cities/<slug:name>/jobs/<int:pk>/discard/", removing.discard, name="discard-job"),
    path("cities/<slug:name>/imports/<int:pk>/undo/", removing.undo, name="undo-import"),
    path("cities/<slug:name>/photos/<int:pk>/take-down/", removing.take_down, name="take-down-photo"),
    path("cities/<slug:name>/delete/", removing.delete, name="delete-city"),
]
