use ndarray::Array2;

use super::features::FEATURES;
use super::*;

/// The model prefers the first of two candidates, and one feature marks the right one.
fn lesson(right: usize) -> Lesson {
    let mut features = Array2::zeros((3, FEATURES));
    features[[right, 20]] = 1.0;
    let (prior, right) = ([0.9_f32, 0.09, 0.01].map(f32::ln).into(), (0..3).map(|at| at == right).collect());
    Lesson { features, prior, right, ends: vec![false; 3], beyond: 0.0 }
}

#[test]
fn fitting_learns_when_to_overrule_the_model() {
    let lessons: Vec<Lesson> = (0..2000).map(|number| lesson(number % 2)).collect();
    assert!(!Lesson::grade_all(&lessons, None).0);
    let (right, loss) = Lesson::grade_all(&lessons, Some(&Network::fit(lessons.iter().collect())));
    assert!(right && loss < 0.05 * 2000.0, "{loss}");
}

#[test]
fn the_shipped_weights_are_for_these_features_and_read_back_as_written() {
    assert_eq!(Network::shipped().table(), include_str!("../../models/copying.tsv"));
}

#[test]
fn tokens_that_end_the_line_win_together() {
    let mut choice = Choice(vec![(1, 0.375), (2, 0.25), (3, 0.25)]);
    choice.join_ends(|token| token > 1);
    assert_eq!(choice.0, [(2, 0.5), (1, 0.375)]);
}
