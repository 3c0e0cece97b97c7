//! The textbook regressors that a forest is compared with.

use anyhow::Result;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::linear_regression::{LinearRegression, LinearRegressionParameters, LinearRegressionSolverName};
use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};
use smartcore::neighbors::knn_regressor::{KNNRegressor, KNNRegressorParameters};
use smartcore::svm::Kernels;
use smartcore::svm::svr::{SVR, SVRParameters};

use crate::ranking::spread;

/// A kind of model with one output.
#[derive(Debug, Clone, Copy)]
pub enum Regressor {
    /// The mean of the five nearest rows.
    Neighbours,
    /// Support vectors with a radial kernel.
    SupportVectors,
    /// Least squares.
    Linear,
    /// Least squares with small weights.
    Ridge,
}

impl Regressor {
    /// Fits one model for each output, on standardised features, and gives their predictions for `queries`.
    pub fn predict(self, inputs: &[Vec<f32>], outputs: &[Vec<f32>], queries: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let column = |rows: &[Vec<f32>], at: usize| rows.iter().map(|row| row[at]).collect::<Vec<_>>();
        let columns = (0..inputs.first().map_or(0, Vec::len)).map(|at| (at, column(inputs, at)));
        let scales = columns.map(|(at, all)| (at, all.iter().sum::<f32>() / all.len() as f32, spread(&all)));
        let scales: Vec<_> = scales.filter(|&(.., spread)| spread > 0.0).collect();
        let matrix = |rows: &[Vec<f32>]| {
            let scaled =
                |row: &Vec<f32>| scales.iter().map(|&(at, mean, by)| f64::from((row[at] - mean) / by)).collect();
            DenseMatrix::from_2d_vec(&rows.iter().map(scaled).collect())
        };
        let (known, asked) = (matrix(inputs)?, matrix(queries)?);
        let mut answers = vec![Vec::new(); queries.len()];
        for output in 0..outputs.first().map_or(0, Vec::len) {
            let wanted: Vec<f64> = column(outputs, output).into_iter().map(f64::from).collect();
            let predicted: Vec<f64> = match self {
                Self::Neighbours => {
                    KNNRegressor::fit(&known, &wanted, KNNRegressorParameters::default().with_k(5))?.predict(&asked)?
                }
                Self::SupportVectors => {
                    let kernel = Kernels::rbf().with_gamma(1.0 / scales.len() as f64);
                    let settings = SVRParameters::default().with_kernel(kernel);
                    SVR::fit(&known, &wanted, &settings)?.predict(&asked)?
                }
                Self::Linear => {
                    let settings = LinearRegressionParameters::default().with_solver(LinearRegressionSolverName::SVD);
                    LinearRegression::fit(&known, &wanted, settings)?.predict(&asked)?
                }
                Self::Ridge => {
                    RidgeRegression::fit(&known, &wanted, RidgeRegressionParameters::default())?.predict(&asked)?
                }
            };
            answers.iter_mut().zip(predicted).for_each(|(row, value)| row.push(value as f32));
        }
        Ok(answers)
    }
}
