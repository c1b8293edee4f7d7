from django.urls import path

from agents.named.examples import views

# Under a decision's address.
urlpatterns = [
    path("", views.example_list, name="examples"),
    path("import/", views.import_page, name="examples-import"),
    path("export.csv", views.export, name="examples-export"),
    path("move/", views.move_labels, name="examples-move"),
    path("delete/", views.delete_matching, name="examples-delete"),
    path("<int:id>/", views.example_page, name="example"),
    path("<int:id>/delete/", views.delete_example, name="example-delete"),
]
