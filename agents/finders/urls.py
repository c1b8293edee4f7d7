from django.urls import path

from agents.finders.views import checks, documents, exports, finders, folders, report, results, runs
from agents.runs.urls import shared_page
from agents.runs.views import View, by_kind
from agents.thinkers import views as thinkers


def for_finders(view: View) -> View:
    return by_kind(finder=view)


urlpatterns = [
    path("runs/", runs.run_list, name="runs"),
    path("runs/new/", runs.new_run, name="new-run"),
    path("runs/demo/", runs.run_demo, name="run-demo"),
    path("runs/estimate/", runs.estimate, name="run-estimate"),
    path("runs/<int:run_id>/delete/", runs.delete, name="run-delete"),
    *shared_page("result/", by_kind(finder=results.result, thinker=thinkers.result), "-result"),
    *shared_page("screened/", for_finders(results.screened), "-screened"),
    *shared_page("documents/<int:number>/", for_finders(documents.document), "-document"),
    path("runs/<int:run_id>/marks/", by_kind(finder=checks.mark, thinker=thinkers.mark), name="run-mark"),
    path("runs/<int:run_id>/fill/", for_finders(checks.fill), name="run-fill"),
    path("runs/<int:run_id>/statements/<int:number>/", for_finders(checks.correct), name="run-correct"),
    path("runs/<int:run_id>/table.csv", for_finders(exports.table_csv), name="run-table-csv"),
    path(
        "runs/<int:run_id>/answer.csv", by_kind(finder=exports.answer_csv, thinker=thinkers.answer_csv), name="run-csv"
    ),
    path(
        "runs/<int:run_id>/record.json",
        by_kind(finder=exports.record_json, thinker=thinkers.record_json),
        name="run-json",
    ),
    path("runs/<int:run_id>/report/", for_finders(report.page), name="run-report"),
    path("runs/<int:run_id>/report.xlsx", for_finders(report.excel), name="run-report-excel"),
    path("runs/<int:run_id>/report/share/", for_finders(report.share), name="run-report-share"),
    path("runs/<int:run_id>/report/share/<int:link_id>/revoke/", for_finders(report.revoke), name="run-report-revoke"),
    path("report/<slug:secret>/", report.linked(report.page), name="report"),
    path("report/<slug:secret>/report.xlsx", report.linked(report.excel), name="report-excel"),
    path("runs/<int:run_id>/again/", for_finders(folders.run_again), name="run-again"),
    path("runs/<int:run_id>/save-folder/", for_finders(folders.save_folder), name="run-save-folder"),
    path("runs/<int:run_id>/save-finder/", for_finders(folders.save_finder), name="run-save-finder"),
    path("folders/", folders.folder_list, name="folders"),
    path("folders/new/", folders.new_folder, name="new-folder"),
    path("folders/<int:folder_id>/", folders.folder_page, name="folder"),
    path("folders/<int:folder_id>/ask/", folders.ask, name="folder-ask"),
    path("folders/<int:folder_id>/run/", folders.run_finder, name="folder-run"),
    path("folders/<int:folder_id>/files/", folders.add_files, name="folder-add"),
    path("folders/<int:folder_id>/edit/", folders.edit, name="folder-edit"),
    path("folders/<int:folder_id>/delete/", folders.delete, name="folder-delete"),
    path("folders/<int:folder_id>/files/<int:file_id>/delete/", folders.delete, name="folder-delete-file"),
    path("finders/", finders.finder_list, name="finders"),
    path("finders/new/", finders.edit, name="new-finder"),
    path("finders/try/", finders.try_finder, name="try-finder"),
    path("finders/<slug:slug>/edit/", finders.edit, name="edit-finder"),
    path("finders/<slug:slug>/delete/", finders.delete, name="delete-finder"),
]
