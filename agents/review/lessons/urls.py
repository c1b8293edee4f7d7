from django.urls import path

from agents.review.lessons import views

urlpatterns = [
    path("agents/<slug:slug>/decisions/<slug:name>/teach/", views.decision_tab, name="teach-decision"),
    path("review/<slug:key>/teach/", views.teach, name="teach"),
    path("review/<slug:key>/teach/use/", views.use, name="teach-use"),
    path("review/lessons/<int:id>/", views.lesson_page, name="lesson"),
    path("review/lessons/<int:id>/cancel/", views.cancel, name="lesson-cancel"),
    path("review/lessons/<int:id>/apply/", views.apply, name="lesson-apply"),
    path("review/lessons/<int:id>/undo/", views.undo, name="lesson-undo"),
    path("review/lessons/<int:id>/delete/", views.delete, name="lesson-delete"),
    path("review/calls/<int:id>/lessons/<slug:digest>/", views.lesson_of_call, name="lesson-of-call"),
]
