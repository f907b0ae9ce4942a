"""One region, or one photo, in full."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from training.models import StreetShares
from training.urbanvlp.captions.features import FEATURES
from urbanportal.map.api.base import CityView
from urbanportal.map.profile import region_profile, shown_caption


class RankSerializer(serializers.Serializer):
    position = serializers.IntegerField(help_text="1 is the highest value in the city.")
    of = serializers.IntegerField()


class RegionObservedSerializer(serializers.Serializer):
    value = serializers.FloatField(source="row.value")
    covered_share = serializers.FloatField(source="row.covered_share")
    sample_size = serializers.IntegerField(source="row.sample_size", allow_null=True)
    unit = serializers.CharField(source="series.unit")
    year = serializers.IntegerField(source="series.year", help_text="0 is unknown.")
    credit = serializers.CharField()
    rank = RankSerializer()


class RegionPredictedSerializer(serializers.Serializer):
    value = serializers.FloatField(source="row.predicted")
    low = serializers.FloatField(source="row.low")
    high = serializers.FloatField(source="row.high")
    from_imagery = serializers.FloatField(source="row.from_imagery", allow_null=True)
    from_photos = serializers.FloatField(source="row.from_photos", allow_null=True)
    from_surroundings = serializers.FloatField(source="row.from_surroundings", allow_null=True)
    unit = serializers.CharField()
    rank = RankSerializer()


class RegionIndicatorSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    observed = RegionObservedSerializer(allow_null=True)
    predicted = RegionPredictedSerializer(allow_null=True)


class ShownCaptionSerializer(serializers.Serializer):
    text = serializers.CharField()
    writer = serializers.CharField(help_text="The model; blank for an imported caption.")


class CaptionedSerializer(serializers.Serializer):
    caption = ShownCaptionSerializer(allow_null=True)
    is_caption_rejected = serializers.BooleanField(help_text="One was written, but scored too low to show.")


class PlaceGroupSerializer(serializers.Serializer):
    category = serializers.CharField()
    count = serializers.IntegerField()
    names = serializers.ListField(child=serializers.CharField())


class RegionProfileSerializer(CaptionedSerializer):
    id = serializers.IntegerField(source="region.pk")
    region_id = serializers.CharField(source="region.code")
    lon = serializers.FloatField(source="region.lon")
    lat = serializers.FloatField(source="region.lat")
    area_km2 = serializers.FloatField(source="region.area_km2")
    has_satellite = serializers.SerializerMethodField()
    satellite_credit = serializers.CharField(source="region.satellite_credit")
    indicators = RegionIndicatorSerializer(many=True)
    perception = serializers.ListField(child=serializers.DictField())
    photos = serializers.ListField(child=serializers.IntegerField())
    photo_count = serializers.IntegerField()
    places = PlaceGroupSerializer(many=True)
    place_credits = serializers.ListField(child=serializers.CharField())

    def get_has_satellite(self, profile: dict[str, Any]) -> bool:
        return profile["region"].satellite_id is not None


class RegionProfile(CityView):
    @extend_schema(responses=RegionProfileSerializer)
    def get(self, request: Request, name: str, pk: int) -> Response:
        """A region's indicators with their intervals, ranks and sources, and its caption, photos and places."""
        region = get_object_or_404(self.city.regions.defer("geometry"), pk=pk)
        return Response(RegionProfileSerializer(region_profile(self.state, region)).data)


class PhotoSharesSerializer(serializers.Serializer):
    shares = serializers.SerializerMethodField(help_text="By the feature's title.")
    is_approximate = serializers.BooleanField()

    def get_shares(self, row: StreetShares) -> dict[str, float]:
        return {FEATURES[name]: share for name, share in row.shares.items()}


class PhotoProfileSerializer(CaptionedSerializer):
    id = serializers.IntegerField(source="photo.pk")
    photo_id = serializers.CharField(source="photo.code")
    region = serializers.IntegerField(source="photo.region_id", allow_null=True)
    lon = serializers.FloatField(source="photo.lon", allow_null=True)
    lat = serializers.FloatField(source="photo.lat", allow_null=True)
    taken_on = serializers.DateField(source="photo.taken_on", allow_null=True)
    credit = serializers.CharField(source="photo.credit")
    licence = serializers.CharField(source="photo.licence")
    link = serializers.CharField(source="photo.link")
    features = PhotoSharesSerializer(source="photo.image.street_shares", allow_null=True)


class PhotoProfile(CityView):
    @extend_schema(responses=PhotoProfileSerializer)
    def get(self, request: Request, name: str, pk: int) -> Response:
        """A photo's place, date, credit, feature shares and accepted caption."""
        photo = get_object_or_404(self.city.photos.select_related("image__street_shares"), pk=pk)
        profile = {"photo": photo, **shown_caption(photo=photo, image=photo.image_id)}
        return Response(PhotoProfileSerializer(profile).data)
