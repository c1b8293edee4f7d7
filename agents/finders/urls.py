from django.urls import path

from agents.finders.views import checks, documents, exports, finders, report, results, runs
from agents.runs.urls import shared_page

urlpatterns = [
    path("runs/", runs.run_list, name="runs"),
    path("runs/new/", runs.new_run, name="new-run"),
    path("runs/demo/", runs.run_demo, name="run-demo"),
    path("runs/estimate/", runs.estimate, name="run-estimate"),
    path("runs/<int:run_id>/delete/", runs.delete, name="run-delete"),
    *shared_page("result/", results.result, "-result"),
    *shared_page("screened/", results.screened, "-screened"),
    *shared_page("documents/<int:number>/", documents.document, "-document"),
    path("runs/<int:run_id>/marks/", checks.mark, name="run-mark"),
    path("runs/<int:run_id>/fill/", checks.fill, name="run-fill"),
    path("runs/<int:run_id>/statements/<int:number>/", checks.correct, name="run-correct"),
    path("runs/<int:run_id>/table.csv", exports.table_csv, name="run-table-csv"),
    path("runs/<int:run_id>/answer.csv", exports.answer_csv, name="run-csv"),
    path("runs/<int:run_id>/record.json", exports.record_json, name="run-json"),
    path("runs/<int:run_id>/report/", report.page, name="run-report"),
    path("runs/<int:run_id>/report.xlsx", report.excel, name="run-report-excel"),
    path("runs/<int:run_id>/report/share/", report.share, name="run-report-share"),
    path("runs/<int:run_id>/report/share/<int:link_id>/revoke/", report.revoke, name="run-report-revoke"),
    path("report/<slug:secret>/", report.linked(report.page), name="report"),
    path("report/<slug:secret>/report.xlsx", report.linked(report.excel), name="report-excel"),
    path("finders/", finders.finder_list, name="finders"),
    path("finders/new/", finders.edit, name="new-finder"),
    path("finders/try/", finders.try_finder, name="try-finder"),
    path("finders/<slug:slug>/edit/", finders.edit, name="edit-finder"),
    path("finders/<slug:slug>/delete/", finders.delete, name="delete-finder"),
]
