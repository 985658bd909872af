//! Tests of backtest.
