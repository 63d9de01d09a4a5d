#include "app/cli/report/page.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "app/cli/frame/cli.h"

static const char STYLE[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1b1f24;--faint:#59636e;--rule:#e1e5ea;--panel:#f4f6f8;"
    "--warn:#fff4d6;--c0:#1f6feb;--c1:#d4570b;--c2:#1a8550;--c3:#8a4fdb;--c4:#c4307d;--c5:#0a8396}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#11151a;--ink:#e4e9ef;--faint:#9aa5b1;--rule:#2b323b;"
    "--panel:#1a2027;--warn:#382e12;--c0:#5aa2ff;--c1:#ff9552;--c2:#4cc484;--c3:#b98cff;--c4:#f578b8;"
    "--c5:#45c5d8}}\n"
    "body{margin:0 auto;padding:16px;max-width:1040px;background:var(--paper);color:var(--ink);"
    "font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:26px;margin:8px 0 4px}h2{font-size:19px;margin:36px 0 2px}\n"
    ".part{margin-top:48px;padding-top:12px;border-top:2px solid var(--rule)}\n"
    "p{margin:0 0 12px;max-width:78ch}.guide,footer,small{color:var(--faint)}footer{margin-top:36px}\n"
    ".facts{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:8px;margin:16px 0}\n"
    ".facts div{background:var(--panel);border-radius:6px;padding:8px 12px}\n"
    "dt{color:var(--faint);font-size:13px}dd{margin:0;font-size:20px;font-weight:600}dd small{font:13px "
    "system-ui,sans-serif;white-space:nowrap}\n"
    ".warning{background:var(--warn);border-radius:6px;padding:8px 12px;margin-bottom:6px;max-width:none}\n"
    ".scroll{overflow-x:auto}table{border-collapse:collapse;overflow-wrap:normal}\n"
    "td,th{padding:3px 14px 3px 0;text-align:left;vertical-align:top;border-bottom:1px solid var(--rule)}\n"
    "th{font-size:13px;color:var(--faint)}.message{min-width:32ch}.result{font-weight:600}"
    "td summary{white-space:nowrap}\n"
    ".number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}\n"
    ".bar{width:48px;height:9px;background:var(--rule);fill:var(--c0);border-radius:2px}\n"
    "td .bar{width:min(24vw,420px)}\n"
    ".tree,.tree ul{list-style:none;margin:0;padding:0}.tree li{margin:3px 0}summary{cursor:pointer}\n"
    ".tree ul{margin-left:4px;padding-left:min(3vw,20px);border-left:2px solid var(--rule)}\n"
    ".chip{display:inline-block;background:var(--panel);border-radius:4px;padding:0 6px;margin:1px 0;"
    "font-size:14px}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,300px),1fr));gap:16px 20px}\n"
    ".plots.two{grid-template-columns:repeat(auto-fill,minmax(min(100%,420px),1fr))}\n"
    "figure{margin:0;min-width:0;overflow:hidden}figcaption{font-weight:600;font-size:14px}\n"
    ".axes{padding:8px 24px 42px 68px}.axes.rows{padding-left:12px}\n"
    ".axes>svg{display:block;width:100%;overflow:visible}\n"
    "text{font-size:12px;fill:var(--faint)}text.name{font-size:13px;fill:var(--ink)}\n"
    "line{stroke:var(--rule)}.row{fill:var(--panel)}\n"
    "path{fill:none;stroke:currentColor;stroke-width:1.6;stroke-linecap:round;stroke-linejoin:round;"
    "vector-effect:non-scaling-stroke}\n"
    ".band{fill:currentColor;stroke:none;opacity:.2}.span{stroke-width:8;opacity:.3}\n"
    ".big-dots{stroke-width:8}.dots{stroke-width:5;opacity:.7}.small-dots{stroke-width:3;opacity:.7}"
    ".specks{stroke-width:2;opacity:.35}\n"
    ".reference{stroke-dasharray:4 5;stroke-width:1}.rug{stroke-width:1;opacity:.6}\n"
    ".veil{fill:var(--paper);opacity:.75}\n"
    ".cell{stroke:none;shape-rendering:crispEdges}.map .axes>svg{height:auto}.ring{stroke-width:7;color:#fff}"
    ".site{color:#111}\n"
    ".key{display:flex;gap:6px;align-items:center;margin:0 24px 0 "
    "68px;font-size:12px;color:var(--faint);white-space:nowrap}"
    ".key svg{flex:1;height:10px;min-width:0}\n"
    ".ink{color:var(--ink)}.faint{color:var(--faint)}.c0{color:var(--c0)}.c1{color:var(--c1)}"
    ".c2{color:var(--c2)}.c3{color:var(--c3)}.c4{color:var(--c4)}.c5{color:var(--c5)}\n";

static void write_escaped(FILE *page, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(page, "&#%d;", *text);
        else
            fputc(*text, page);
    }
}

static void write_markup(FILE *page, const char *format, va_list values) {
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            fputc(*format, page);
            continue;
        }
        char conversion[8];
        int length = (int)strcspn(format, "sdufeg");
        snprintf(conversion, sizeof conversion, "%%%.*s", length + 1, format);
        format += length;
        if (*format == 's') {
            write_escaped(page, va_arg(values, const char *));
        } else if (*format == 'd') {
            int whole = va_arg(values, int);
            fprintf(page, conversion, whole);
        } else if (*format == 'u') {
            size_t count = va_arg(values, size_t);
            fprintf(page, conversion, count);
        } else {
            fprintf(page, conversion, va_arg(values, double));
        }
    }
}

void html(FILE *page, const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_markup(page, format, values);
    va_end(values);
}

void page_begin(FILE *page, const char *title) {
    html(page,
         "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
         "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n<title>%s</title>\n<style>\n",
         title);
    fputs(STYLE, page);
    html(page, "</style></head><body>\n<h1>%s</h1>\n", title);
}

void page_end(FILE *page) {
    html(page, "<footer>Made by gpfit %s.</footer>\n</body></html>\n", gpfit_version());
}

void page_section(FILE *page, const char *heading, const char *guide, ...) {
    va_list values;
    va_start(values, guide);
    html(page, "<h2>%s</h2>\n<p class=guide>", heading);
    write_markup(page, guide, values);
    html(page, "</p>\n");
    va_end(values);
}

void page_fact(FILE *page, const char *label, const char *value, ...) {
    va_list values;
    va_start(values, value);
    html(page, "<div><dt>%s</dt><dd>", label);
    write_markup(page, value, values);
    html(page, "</dd></div>\n");
    va_end(values);
}

void page_bar(FILE *page, double share) {
    html(page, "<svg class=bar aria-hidden=true><rect width=\"%.1f%%\" height=\"100%%\"/></svg>",
         100 * fmin(fmax(share, 0), 1));
}

void page_number_cell(FILE *page, double value) {
    if (isnan(value))
        html(page, "<td></td>");
    else
        html(page, "<td class=number>%s</td>", cli_round(value, 5).text);
}
