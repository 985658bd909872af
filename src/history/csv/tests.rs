use std::fmt::Write;

use proptest::prelude::*;

use super::role::percentile_in;
use super::*;
use crate::settings::Promise;

fn read_files(
    files: &[(&str, &str)],
    columns: &[&str],
    replicas: Option<u32>,
) -> Result<(History, CsvReading), String> {
    let options = CsvOptions {
        settings: WorkloadSettings { sla: Promise::try_from("p95=1s".to_owned()).ok(), ..WorkloadSettings::default() },
        columns: columns.iter().map(|choice| choice.parse()).collect::<Result<_, _>>()?,
        replicas,
        ..CsvOptions::default()
    };
    let tables = files.iter().map(|(name, text)| Table::parse(*name, (*text).to_owned(), |key| options.knows(key)));
    let tables: Result<_, _> = tables.collect();
    tables.and_then(|tables| options.read_tables(tables)).map_err(|error| error.to_string())
}

fn read(text: &str, columns: &[&str]) -> Result<(History, CsvReading), String> {
    read_files(&[("h.csv", text)], columns, None)
}

/// The rate, CPU per replica and latency of the last row, rounded.
fn last(text: &str, columns: &[&str]) -> [Option<f64>; 3] {
    let sample = *read(text, columns).unwrap().0.samples().last().unwrap();
    let values = [sample.requests_per_second.map(|r| r.0), sample.cpu.map(|c| c.0), sample.latency.map(|l| l.0)];
    values.map(|value| value.map(|value| (value * 1e6).round() / 1e6))
}

#[test]
fn units_come_from_headers_cells_or_flags() {
    let expected = [Some(1200.0), Some(250.0), Some(0.12)];
    for (headers, cells, columns) in [
        ("rps,cpu_cores,p95_seconds", "1200,1,0.12", &[][..]),
        ("Requests/min,Avg CPU (millicores),Latency P95 [ms]", "72000,250,120", &[]),
        ("requests,cpu per pod,p95", "1.2K req/s,250m,120 ms", &[]),
        ("requests,cpu_core_percent,latency_us", "72000,100,120000", &[]),
        ("rps_per_pod,cpu_cores,p50_ms,p95_ms", "300,1,40,120", &[]),
        ("A,B,job:C", "1200,0.25,120", &["requests=a:per-second", "cpu=B:cores-per-replica", "latency=job:C:ms"]),
    ] {
        let text = format!("time,replicas,{headers}\n2026-03-06 12:00,4,{cells}\n2026-03-06 12:01,4,{cells}\n");
        assert_eq!(last(&text, columns), expected, "{headers}");
    }
}

#[test]
fn series_as_rows_and_separate_dates_give_the_same_history() {
    let wide = read("time,replicas,rps\n2026-03-26 12:00,2,10\n2026-03-26 12:01,3,20\n", &[]).unwrap().0;
    let long = "Series;Time;Value\nrps;2026-03-26T12:00Z;10\nrps;2026-03-26T12:01Z;20\nheap;2026-03-26T12:09Z;1\n\
        replicas;2026-03-26T12:00Z;2\nreplicas;2026-03-26T12:01Z;3\n";
    assert_eq!(read(long, &[]).unwrap().0, wide);
    assert_eq!(read("Date,Time,Pods,RPS\n26/03/2026,12:00,2,10\n26/03/2026,12:01,3,20\n", &[]).unwrap().0, wide);
}

#[test]
fn a_file_for_each_panel_or_for_each_period_gives_the_same_history() {
    let whole = "time,replicas,rps\n2026-03-26 12:00,2,10\n2026-03-26 12:01,2,20\n2026-03-26 12:02,3,30\n";
    let whole = read(whole, &[]).unwrap().0;
    let panels = [
        ("Request rate-data-2026-03-26 12_05_00.csv", "Time,api\n1774526400000,10\n1774526460000,20\n1774526520000,30"),
        ("pods.csv", "timestamp,Value\n2026-03-26 12:00,2\n2026-03-26 12:02,3\n"),
    ];
    assert_eq!(read_files(&panels, &[], None).unwrap().0, whole);
    let periods = [
        ("b.csv", "time,rps,replicas\n2026-03-26 12:01,20,2\n2026-03-26 12:02,30,3\n"),
        ("a.csv", "time,replicas,rps\n2026-03-26 12:00,2,10\n2026-03-26 12:01,2,20\n"),
    ];
    assert_eq!(read_files(&periods, &[], None).unwrap().0, whole);
}

#[test]
fn joined_files_keep_their_own_intervals_and_gaps() {
    let counts = "time,requests\n2026-03-06 12:00,60\n2026-03-06 12:02,120\n2026-03-06 12:04,240\n2026-03-06 12:08,0\n";
    let (history, _) = read_files(&[("a", &minutes("note", |_, _| String::new())), ("b", counts)], &[], None).unwrap();
    let known = history.samples().iter().skip_while(|sample| sample.requests_per_second.is_none());
    let rates: Vec<_> = known.take(7).map(|sample| sample.requests_per_second.map(|rate| rate.0)).collect();
    assert_eq!(rates, [Some(0.5), Some(0.5), Some(1.0), Some(1.0), Some(2.0), Some(2.0), None]);

    let [web, db] = ["1", "2"].map(|rate| minutes("rps", |_, _| rate.to_owned()));
    let error = read_files(&[("web.csv", &web), ("db.csv", &db)], &[], None).unwrap_err();
    assert!(error.starts_with("web.csv, db.csv: 40 rows repeat a time with other values"), "{error}");
}

#[test]
fn of_a_memory_panel_the_use_is_read_and_not_the_size() {
    let panel = [("h.csv", "Time,RAM Total,RAM Used,RAM Free\n2026-03-26 12:00,8 GiB,512 MiB,7.5 GiB\n")];
    let (history, reading) = read_files(&panel, &[], Some(1)).unwrap();
    assert_eq!(history.samples()[0].memory, "512Mi".parse().ok());
    assert!(reading.notes[0].starts_with("Without CPU"), "{:?}", reading.notes);
}

#[test]
fn a_count_that_never_changed_may_be_given_apart() {
    let table = [("h.csv", "time,cpu_cores\n2026-03-26 12:00,1\n")];
    assert!(read_files(&table, &[], None).unwrap_err().contains("--replicas N"));
    let sample = read_files(&table, &[], Some(4)).unwrap().0.samples()[0];
    assert_eq!((sample.replicas, sample.cpu), (Some(4), Some(Millicores(250.0))));
    let counted = minutes("rps", |_, _| "1".to_owned());
    assert!(read_files(&[("h.csv", &counted)], &[], Some(4)).unwrap_err().contains("leave out --replicas"));
    assert!(read(&counted, &["time=when"]).unwrap_err().contains("no column is called \"when\""));
}

#[test]
fn unsorted_repeated_and_blank_rows_are_counted() {
    let text = "time,replicas,rps\n2026-03-03,3,\n2026-03-01,1,5\n2026-03-01,1,6\n2026-03-02,,7\n,2,8\n";
    let (history, reading) = read(text, &[]).unwrap();
    let rates: Vec<_> = history.samples().iter().map(|sample| sample.requests_per_second).collect();
    assert_eq!(rates, [Some(Amount(5.0)), None]);
    assert_eq!(reading.rows, RowCounts { read: 5, out_of_order: 1, repeated: 1, conflicting: 1, skipped: 2 });
}

fn minutes(headers: &str, cells: impl Fn(f64, f64) -> String) -> String {
    (0..40).fold(format!("time,replicas,{headers}\n"), |mut text, minute| {
        let replicas = 1 + minute % 4;
        writeln!(text, "2026-03-06 12:{minute:02},{replicas},{}", cells(f64::from(minute), f64::from(replicas)))
            .unwrap();
        text
    })
}

#[test]
fn the_values_tell_total_cpu_from_cpu_per_replica() {
    for (divided, scope) in [(0, "all replicas together"), (1, "per replica")] {
        let text = minutes("rps,cpu_cores", |minute, replicas| {
            format!("{},{}", 61.0 + minute, (61.0 + minute) / 100.0 / replicas.powi(divided))
        });
        assert_eq!(last(&text, &[])[1], Some(250.0));
        assert!(read(&text, &[]).unwrap().1.columns[3].assumed[0].starts_with(&format!("{scope}, as its values show")));
    }
}

#[test]
fn a_long_incident_at_one_count_does_not_decide_whose_cpu_it_is() {
    let row = |index: u32| {
        let usual = 50 + index % 7 * 20;
        let (replicas, rate, millicores) =
            if index < 400 { (4 + index % 8, usual, 10 * usual) } else { (2, 100, 4000) };
        format!("{},{replicas},{rate},{millicores}m\n", 1_772_841_600 + 60 * index)
    };
    let text = format!("time,replicas,rps,cpu_cores\n{}", (0..4000).map(row).collect::<String>());
    assert_eq!(read(&text, &[]).unwrap().1.columns[3].read_as, "millicores, all replicas together");
}

#[test]
fn counters_become_rates() {
    let text = minutes("http_requests_total,container_cpu_usage_seconds_total", |minute, _| {
        format!("{},{}", 600.0 * minute, 120.0 * minute)
    });
    assert_eq!(last(&text, &["cpu=container_cpu_usage_seconds_total:total"]), [Some(10.0), Some(500.0), None]);
}

#[test]
fn what_could_be_misread_is_refused_with_the_flag_that_settles_it() {
    for (headers, cells, expected) in [
        ("rps,latency", "5,120", "pass --column latency=latency:UNIT with ms or s"),
        ("CPU usage", "0.7", "pass --column 'cpu=CPU usage:UNIT' with cores"),
        ("rps,error_rate", "5,3", "--column error-rate=error_rate:UNIT"),
        ("rps,p99_ms", "5,120", "\"p99_ms\" is not a p95; change --sla, or pass --column latency=p99_ms"),
        ("rps,mean_latency_ms", "5,120", "is not a p95"),
        ("web_rps,db_rps", "5,6", "choose one, as in --column requests=web_rps"),
        ("rps_t5m", "5", "name one with --column requests=HEADER"),
        ("rps", "-5", "line 2, in column \"rps\": -5 is negative"),
        ("cpu_cores", "45%", "this cell is in percent, and the column in cores"),
        ("rps", "5 furlongs", "\"furlongs\" is not a unit of requests"),
        ("rps", "", "no row has both a replica count and a measurement"),
    ] {
        let error = read(&format!("time,replicas,{headers}\n2026-03-06,4,{cells}\n"), &[]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    let two_workloads = minutes("rps", |_, _| "1".to_owned()) + &minutes("rps", |_, _| "2".to_owned());
    assert!(read(&two_workloads, &[]).unwrap_err().contains("40 rows repeat a time with other values"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    #[test]
    fn any_header_and_any_choice_give_a_history_or_an_error(
        header in "(\\PC|[ _:%(\\[]|p9|0\\.9|th|cpu|rps|per pod|latency|ms|İ){0,8}",
        choice in "(cpu|latency|time|\\PC)?=?(\\PC|:|ms|time|rps){0,3}",
    ) {
        let text = format!("time,replicas,rps,\"{}\"\n2026-03-06,2,5,7\n", header.replace('"', "\"\""));
        prop_assert!(percentile_in(&header).is_none_or(|percentile| (0.0..100.0).contains(&percentile)));
        for choices in [&[][..], &[choice.as_str()], &[format!("cpu={header}:cores").as_str()]] {
            match read(&text, choices) {
                Ok((history, _)) => prop_assert_eq!(history.samples().len(), 1),
                Err(error) => prop_assert!(error.starts_with("h.csv") || error.to_lowercase().contains("role"), "{}", error),
            }
        }
    }

    #[test]
    fn any_table_gives_valid_situations_or_an_error(
        headers in "((rps|cpu|p95|memory|error_rate|requests_total)(_ms|_%|_cores|_per_pod|é)?,){2}",
        rows in prop::collection::vec("2026-03-0[1-4],[0-3],((|0|0.5|7|1e18|2m|3%|NaN),){2}\n", 0..5),
    ) {
        if let Ok((history, _)) = read(&format!("time,replicas,{headers}\n{}", rows.concat()), &[]) {
            history.for_each_situation(|situation| {
                let written = serde_json::to_string(situation).unwrap();
                crate::input::parse_document::<crate::situation::Situation>("situation", &written).unwrap();
            });
        }
    }
}

/// A table that is large enough to be read in parts, with `cpu` giving each row's last cell.
fn long_table(cpu: impl Fn(usize) -> String) -> String {
    (0..40_000).fold("time,replicas,rps,cpu per pod\n".to_owned(), |mut table, row| {
        writeln!(table, "{},4,{}.5,{}", 1_800_000_000 + 15 * row, row % 97, cpu(row)).unwrap();
        table
    })
}

#[test]
fn a_table_that_is_read_in_parts_gives_what_one_pass_gives() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let sound = long_table(|row| format!("{}m", 100 + row % 7));
    assert_eq!(Table::parse("h.csv", sound.clone(), |_| true).unwrap().rows_in_parts(3).len(), 3);
    let bad_cell = long_table(|row| if row == 39_000 { "much".to_owned() } else { "100m".to_owned() });
    let cut_short = sound[..sound.len() - 11].to_owned();
    let cut =
        Table::parse("h.csv", sound.clone(), |_| true).unwrap().rows_in_parts(3)[1].next_row().unwrap().unwrap().line();
    // The units change just where the second part begins, so neither part sees both.
    let two_units = long_table(|row| if row + 2 < cut { "100m".to_owned() } else { "100%".to_owned() });
    let stray_unit = long_table(|row| if row + 2 == cut { "100%".to_owned() } else { "100m".to_owned() });
    for (table, fault) in [
        (stray_unit, Some(format!("line {cut}"))),
        (sound, None),
        (bad_cell, Some("line 39002".to_owned())),
        (cut_short, Some("cut short".to_owned())),
        (two_units, Some(format!("line {cut}"))),
    ] {
        // A quote anywhere keeps a table in one part.
        let (in_parts, whole) = pool.install(|| (read(&table, &[]), read(&table.replacen(",4,", ",\"4\",", 1), &[])));
        assert_eq!(in_parts, whole);
        assert_eq!(whole.is_ok(), fault.is_none());
        assert!(whole.err().zip(fault).is_none_or(|(error, fault)| error.contains(&fault)));
    }
}
