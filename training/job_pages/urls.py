from django.urls import include, path
from rest_framework.routers import SimpleRouter

from training.job_pages import api, views

router = SimpleRouter(use_regex_path=False)
router.register("jobs", api.Jobs, "api-job")

urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/new/<slug:kind>/", views.new_job, name="new-job"),
    path("jobs/<int:pk>/", views.job_page, name="job"),
    path("api/job-kinds/", api.JobKinds.as_view(), name="api-job-kinds"),
    path("api/", include(router.urls)),
]
