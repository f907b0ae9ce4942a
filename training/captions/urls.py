from django.urls import path

from training.captions.api import CaptionRegion

urlpatterns = [path("api/cities/<slug:name>/regions/<int:pk>/caption", CaptionRegion.as_view(), name="caption-region")]
