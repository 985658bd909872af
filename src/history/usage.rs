//! How the use of a resource follows from load and replicas.

/// The use of all replicas together, as so much for each request a second and so much for each replica.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UseModel {
    /// The use that one request a second adds.
    pub per_request: f64,
    /// The use of one idle replica.
    pub per_replica: f64,
    /// The mean absolute error of the fit, as a part of the mean use.
    pub error: f64,
}

impl UseModel {
    /// Least squares over (requests a second, replicas, total use), with neither part below zero.
    pub fn fit(rows: impl Iterator<Item = (f64, f64, f64)>) -> Option<Self> {
        let rows: Vec<_> = rows.collect();
        let sum = |term: &dyn Fn(f64, f64, f64) -> f64| rows.iter().map(|&(x, n, y)| term(x, n, y)).sum::<f64>();
        let (xx, xn, nn) = (sum(&|x, _, _| x * x), sum(&|x, n, _| x * n), sum(&|_, n, _| n * n));
        let (xy, ny, total) = (sum(&|x, _, y| x * y), sum(&|_, n, y| n * y), sum(&|_, _, y| y));
        let determinant = xx * nn - xn * xn;
        let both = ((xy * nn - ny * xn) / determinant, (ny * xx - xy * xn) / determinant);
        [both, (xy / xx, 0.0), (0.0, ny / nn)]
            .into_iter()
            .filter(|(per_request, per_replica)| *per_request >= 0.0 && *per_replica >= 0.0)
            .map(|(per_request, per_replica)| {
                let error = sum(&|x, n, y| (per_request * x + per_replica * n - y).abs()) / total;
                Self { per_request, per_replica, error }
            })
            .filter(|model| model.error.is_finite())
            .min_by(|a, b| a.error.total_cmp(&b.error))
    }
}
