from django.urls import path

from training.versions import pages

urlpatterns = [
    path("versions/<slug:name>/", pages.versions_page, name="versions"),
    path("versions/<slug:name>/<int:number>/", pages.version_page, name="version"),
    path("versions/<slug:name>/<int:number>/publish/", pages.publish_version, name="publish-version"),
]
