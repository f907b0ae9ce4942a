from django.urls import path

from perception.web import compare_api, managing, pages, survey, upload_api

urlpatterns = [
    path("compare/", pages.compare_page, name="compare"),
    path("compare/starter/<slug:category>/", pages.starter_page, name="starter"),
    path("perception/<slug:name>/", managing.overview, name="perception"),
    path("perception/<slug:name>/calibrations/<int:pk>/", pages.calibration_page, name="calibration"),
    path("perception/<slug:name>/concepts/<slug:category>/", managing.edit_concepts, name="concepts"),
    path("perception/<slug:name>/surveys/<int:pk>/", managing.switch_survey, name="switch-survey"),
    path("survey/<slug:token>/", survey.survey_page, name="survey"),
    path("api/compare", compare_api.Comparisons.as_view(), name="api-compare"),
    path("api/compare/categories", compare_api.Categories.as_view(), name="compare-categories"),
    path("api/cities/<slug:name>/compare/photos", compare_api.PhotoChoices.as_view(), name="compare-photos"),
    path("api/compare/uploads", upload_api.Uploads.as_view(), name="compare-uploads"),
    path("api/compare/uploads/<uuid:pk>", upload_api.UploadImage.as_view(), name="upload-image"),
    path("api/compare/uploads/<uuid:pk>/share", upload_api.UploadSharing.as_view(), name="upload-sharing"),
    path("api/surveys/<slug:token>/pair", survey.SurveyPairs.as_view(), name="survey-pair"),
    path("api/surveys/<slug:token>/photos/<int:pk>/image", survey.SurveyImage.as_view(), name="survey-image"),
]
