from django.urls import include, path

urlpatterns = [
    path("", include("urbanportal.map.urls")),
    path("", include("urbanportal.exports.urls")),
    path("", include("urbanportal.cities.urls")),
    path("", include("perception.urls")),
    path("", include("training.versions.urls")),
    path("", include("training.captions.urls")),
]
