from django.urls import path

from agents.named.measuring import views

# Under a decision's address.
urlpatterns = [
    path("", views.measure_page, name="measure"),
    path("<int:id>/", views.measurement_page, name="measurement"),
    path("<int:id>/matrix.csv", views.matrix, name="measurement-matrix"),
    path("<int:id>/cancel/", views.cancel, name="measurement-cancel"),
    path("<int:id>/resume/", views.resume, name="measurement-resume"),
    path("<int:id>/threshold/", views.apply_threshold, name="measurement-threshold"),
]
