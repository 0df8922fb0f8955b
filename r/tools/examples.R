# Examples for the help pages, on the data that come with R. A command needs none to get its page.

# mmd_test
result <- mmd_test(iris, by = "Species", groups = c("versicolor", "virginica"))
result
result$p_value
plot(result)

# mmd_sweep
mmd_sweep(ToothGrowth, by = "supp", strata = "dose")

# mmd_compare
result <- mmd_compare(chickwts, by = "feed")
head(result$comparisons)

# mmd_associate
growth <- iris[1:3]
mmd_associate(growth ~ Species * Petal.Width, data = iris, permanova = TRUE)
mmd_associate(iris[1:2], with_data = iris[3:4], covariates = iris$Species)$terms

# mmd_screen
result <- mmd_screen(InsectSprays, by = "spray", control = "A")
result$tests[c("group", "z", "p_adjusted")]

# mmd_explain
result <- mmd_explain(mtcars, by = "am", transform = "zscore")
head(result$features)

# mmd_study
mmd_study(iris, by = "Species", groups = c("versicolor", "virginica"), size = 5, repeats = 20)

# mmd_fit
mmd_fit(precip, model = "normal", permutations = 19)

# mmd_drift
mmd_drift(airquality[airquality$Month == 5, 1:4], airquality[airquality$Month == 8, 1:4])

# mmd_match
shuffled <- setNames(iris[c(FALSE, TRUE), 5:1], letters[1:5])
mmd_match(iris[c(TRUE, FALSE), ], shuffled)

# mmd_kmm
cars <- mtcars[c("wt", "hp")]
result <- mmd_kmm(cars, cars[mtcars$am == 1, ], transform = "zscore")
lm(mpg ~ wt, mtcars, weights = result$weights)

# mmd_convert
mmd_convert(iris, tempfile(fileext = ".h5"))

# mmd_generate
file <- tempfile(fileext = ".h5")
mmd_generate("cohort", file, samples = 20, features = 50)
mmd_test(file, by = "class", strata = "site")

# mmd_inspect
mmd_inspect(iris)
