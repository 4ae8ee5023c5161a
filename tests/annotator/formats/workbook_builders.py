import io

import xlsxwriter


def build_workbook(edit_workbook=None, **sheets):
    """Return an xlsx file with the rows of `sheets`, after calling `edit_workbook` with the workbook."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
        if edit_workbook:
            edit_workbook(workbook)
    return file.getvalue()
