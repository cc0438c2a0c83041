package com.example.shop;

import dev.rushlane.InvalidRequestException;
import dev.rushlane.NotFoundException;
import dev.rushlane.OutcomeUnknownException;
import dev.rushlane.RushlaneException;
import dev.rushlane.UnavailableException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** Any other error, such as a wrong API key, is the shop's own fault. Spring logs it and answers 500. */
@RestControllerAdvice
class Errors {
    @ExceptionHandler
    ProblemDetail invalid(InvalidRequestException e) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, e.getProblem().getDetail());
    }

    @ExceptionHandler
    ProblemDetail notFound(NotFoundException e) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.NOT_FOUND, "There is no such product or order.");
    }

    @ExceptionHandler({UnavailableException.class, OutcomeUnknownException.class})
    ProblemDetail tryAgain(RushlaneException e) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, "Send the same request again.");
    }
}
