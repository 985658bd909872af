use proptest::prelude::*;

use super::*;

fn read(text: &str) -> Result<Vec<(String, Option<f64>)>, String> {
    let rows = || -> Result<_, InputError> {
        let table = Table::parse("t.csv", text.to_owned(), |key| ["time", "load"].contains(&key))?;
        let (time, load) = (table.require(&["time"])?, table.require(&["load"])?);
        let (mut rows, mut read) = (table.rows(), Vec::new());
        while let Some(row) = rows.next_row()? {
            read.push((row.time(time)?.to_string(), row.number(load)?));
        }
        Ok(read)
    };
    rows().map_err(|error| error.to_string())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = read("time,load\n2026-03-06T23:59:00Z,1234\n2026-03-07T00:00:00Z,0.5\n").unwrap();
    assert_eq!(clean[0], ("2026-03-06T23:59:00Z".to_owned(), Some(1234.0)));
    for text in [
        "sep=;\r\nTIME;Load;\r\n06.03.2026 23:59;1.234;\r\n;;\r\n07.03.2026 00:00;0,5;\r\n",
        "Load report, March\nTime,taken at noon\n\nTime,Load\n3/6/2026 11:59 PM,\"1,234\"\n3/7/2026 12:00 AM,.5\nTotal,9",
        "load\ttime\n1 234\t06/03/2026 23:59:00\nload\ttime\n# restarted\n5e-1\t07/03/2026 00:00:00",
        "time, load\n(UTC), req/s\n1772841540, \"1234.0\"\n1772841600000, 0.500",
        "time|load\nMar 7, 2026 @ 05:29:00.000 +0530|1234\n2026/03/07 00:00:00 UTC|0.5",
        "time,load\r46087.99930556,1234\r7 March 2026,0.5\r",
    ] {
        assert_eq!(read(text), Ok(clean.clone()), "{text}");
    }
}

#[test]
fn a_missing_value_is_not_zero() {
    let rows = read("time,load\n2026-03-06,\n2026-03-07,NaN\n2026-03-08,#N/A\n2026-03-09\n").unwrap();
    assert_eq!(rows.iter().map(|(_, load)| *load).collect::<Vec<_>>(), [None; 4]);
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line() {
    for (text, expected) in [
        ("time;load\r\n\r\n2026-03-06;1.234\r\n", "line 3, in column \"load\": \"1.234\" may be 1.234 or 1234"),
        ("time,load\n01/02/2026 10:00,1\n", "line 2, in column \"time\": \"01/02/2026 10:00\" may start with the day"),
        ("time,load\n2026-03-06,1\n2026-03-07,0,5\n", "line 3: 3 cells under a header of 2"),
        ("time,load\n2026-03-06,1\n2026-03-0", "line 3: the file is cut short"),
        ("time,load,note\n2026-03-06,1,\"a\n2026-03-07,2,b\n", "line 2: a quote opens here"),
        ("time,load\n2026-03-06,1e999\n", "is not a number"),
        ("time,load\n2026-03-06,12 apples\n", "is not a plain number"),
        ("time,load\n2026-02-30,1\n", "is not a time"),
        ("when,load\n2026-03-06,1\n", "no column is called time; the header has \"when\", \"load\""),
        ("1,2\n3,4\n", "it has no header"),
        ("\n\n", "it is empty"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn any_text_gives_finite_numbers_or_an_error(body in "([-0-9.,;:/\"+eETZ #é\r\n]|2026-03-06|1/2/26){0,24}") {
        for (_, load) in read(&format!("time,load\n{body}")).unwrap_or_default() {
            prop_assert!(load.is_none_or(f64::is_finite));
        }
    }

    #[test]
    fn any_cells_under_any_header_are_read_or_refused_with_a_line_of_the_file(
        text in "(time|load|\\PC|[,;\t|\"\r\n#]|2026-03-06|7){0,40}",
    ) {
        let lines = text.split(['\r', '\n']).count();
        let Ok(table) = Table::parse("t.csv", text, |key| key == "time") else { return Ok(()) };
        table.find_map(|row| {
            for column in 0..table.headers().len() {
                let errors = [row.time(column).err(), row.quantity(column).err()];
                assert!(errors.iter().flatten().all(|error| error.line.is_some_and(|line| line <= lines)));
            }
            None::<()>
        });
    }

    #[test]
    fn a_time_reads_back_from_each_spelling(
        second in 946_684_800..4_000_000_000_i64,
        format in prop::sample::select(vec![
            "%FT%TZ", "%F %T", "%F %T%.3f +0000 UTC", "%Y/%m/%d %T", "%d.%m.%Y %T", "%b %-d, %Y @ %T", "%s", "%s000",
            "%-d %B %Y %-I:%M:%S %p", "%d-%b-%Y %T", "%a, %d %b %Y %T GMT",
        ]),
    ) {
        let time = Timestamp::from_second(second).unwrap();
        prop_assert_eq!(parse_time(&time.strftime(format).to_string()), Ok(time));
    }

    #[test]
    fn any_text_gives_a_time_that_can_be_written_or_an_error(
        text in "([-+0-9]{1,6}|[-/.:, TZ@]|UTC|PM|Mar|e9|2026-03-06|\\PC){0,9}",
    ) {
        if let Ok(time) = parse_time(&text) {
            prop_assert_eq!(parse_time(&time.to_string()), Ok(time), "{}", text);
        }
    }

    #[test]
    fn thousands_marks_do_not_change_a_number(
        (millions, thousands, units) in (1..1000_u32, 0..1000_u32, 0..1000_u32),
        (grouping, decimal) in prop::sample::select(vec![(",", "."), (".", ","), (" ", ","), ("\u{a0}", "."), ("'", ".")]),
    ) {
        let text = format!("time;load\n2026-03-06;{millions}{grouping}{thousands:03}{grouping}{units:03}{decimal}25");
        prop_assert_eq!(read(&text).unwrap()[0].1, Some(f64::from(millions * 1_000_000 + thousands * 1000 + units) + 0.25));
    }

    #[test]
    fn a_decimal_comma_gives_the_number_that_a_point_gives(number in 0.0..1e7f64) {
        let text = format!("time;load\n2026-03-06;{number}\n2026-03-07;0.5").replace('.', ",");
        prop_assert_eq!(read(&text).unwrap()[0].1, Some(number));
    }
}
